import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Turn",
            fields=[
                ("id", models.CharField(max_length=36, primary_key=True, serialize=False)),
                ("investigation", models.CharField(db_index=True, max_length=36)),
                ("actor", models.CharField(max_length=150)),
                ("origin", models.CharField(max_length=16)),
                ("question", models.TextField()),
                ("playbook", models.TextField(default="")),
                ("created_at", models.DateTimeField()),
                ("idempotency_key", models.CharField(max_length=64, null=True, unique=True)),
                ("request_digest", models.CharField(default="", max_length=64)),
                ("status", models.CharField(default="queued", max_length=16)),
                ("revision", models.PositiveIntegerField(default=1)),
                ("started_at", models.DateTimeField(null=True)),
                ("ended_at", models.DateTimeField(null=True)),
                ("calls", models.PositiveIntegerField(default=0)),
                ("calls_succeeded", models.PositiveIntegerField(default=0)),
                ("head_seq", models.PositiveIntegerField()),
                ("head_hash", models.CharField(max_length=64)),
                ("lease_epoch", models.PositiveIntegerField(default=0)),
                ("lease_owner", models.CharField(default="", max_length=128)),
                ("lease_until", models.FloatField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Worker",
            fields=[
                ("name", models.CharField(max_length=128, primary_key=True, serialize=False)),
                ("seen_at", models.FloatField()),
                ("slots", models.PositiveIntegerField()),
                ("slots_in_use", models.PositiveIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Workspace",
            fields=[
                ("name", models.CharField(max_length=64, primary_key=True, serialize=False)),
            ],
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.PositiveSmallIntegerField(
                        choices=[(1, "viewer"), (2, "operator"), (3, "admin")]
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to="planner.workspace"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SignInLink",
            fields=[
                ("digest", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("expires_at", models.DateTimeField()),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64, unique=True)),
                (
                    "role",
                    models.PositiveSmallIntegerField(
                        choices=[(1, "viewer"), (2, "operator"), (3, "admin")]
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "membership",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to="planner.membership"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="TurnText",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("question", models.TextField()),
                ("playbook", models.TextField()),
                ("found", models.TextField(default="")),
                (
                    "turn",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="text",
                        to="planner.turn",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="turn",
            name="workspace",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.PROTECT, to="planner.workspace"
            ),
        ),
        migrations.CreateModel(
            name="Score",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("ended_at", models.DateTimeField()),
                ("source", models.TextField()),
                ("calls", models.PositiveIntegerField()),
                ("succeeded", models.PositiveIntegerField()),
                ("failed", models.PositiveIntegerField()),
                ("timed_out", models.PositiveIntegerField()),
                ("lost", models.PositiveIntegerField()),
                ("timed_calls", models.PositiveIntegerField()),
                ("timed_seconds", models.FloatField()),
                ("longest_seconds", models.FloatField()),
                ("serial_seconds", models.FloatField()),
                ("wall_seconds", models.FloatField()),
                ("peak_concurrency", models.PositiveIntegerField()),
                (
                    "turn",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="planner.turn",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="planner.workspace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Note",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("investigation", models.CharField(db_index=True, max_length=36)),
                ("author", models.CharField(max_length=150)),
                ("text", models.TextField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("idempotency_key", models.CharField(max_length=64, unique=True)),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="planner.workspace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Label",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(max_length=16)),
                ("value", models.TextField()),
                (
                    "turn",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="planner.turn",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("turn", "kind", "value"), name="one_label")
                ],
            },
        ),
        migrations.CreateModel(
            name="JournalEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("seq", models.PositiveIntegerField()),
                ("body", models.TextField()),
                ("hash", models.CharField(max_length=64)),
                ("sealed", models.TextField(default="")),
                (
                    "turn",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="planner.turn",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("turn", "seq"), name="one_entry_per_seq")
                ],
            },
        ),
        migrations.CreateModel(
            name="Evidence",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("call_id", models.CharField(max_length=32)),
                ("data", models.TextField()),
                (
                    "turn",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="planner.turn",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("turn", "call_id"), name="one_result")
                ],
            },
        ),
        migrations.AddIndex(
            model_name="turn",
            index=models.Index(fields=["workspace", "-created_at", "-id"], name="turn_history"),
        ),
        migrations.AddIndex(
            model_name="turn",
            index=models.Index(fields=["status", "created_at"], name="turn_queue"),
        ),
        migrations.AddIndex(
            model_name="score",
            index=models.Index(fields=["workspace", "ended_at"], name="score_period"),
        ),
        migrations.AddConstraint(
            model_name="score",
            constraint=models.UniqueConstraint(fields=("turn", "source"), name="one_score"),
        ),
        migrations.AddConstraint(
            model_name="membership",
            constraint=models.UniqueConstraint(fields=("user", "workspace"), name="one_membership"),
        ),
    ]
