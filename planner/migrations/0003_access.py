from typing import Any

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


def take_back_sample_roles(apps: Any, editor: Any) -> None:
    """Running the sample made anyone an operator there. A role given on purpose came with a token."""
    members = apps.get_model("planner", "Membership").objects.using(editor.connection.alias)
    for member in members.filter(workspace="demo", role=2, user__is_superuser=False):
        if not member.token_set.filter(role__gte=2).exists():
            member.role = 1
            member.save()


class Migration(migrations.Migration):
    dependencies = [
        ("planner", "0002_fulltext"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="FailedSignIns",
            fields=[
                ("address", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("count", models.PositiveIntegerField(default=0)),
                ("forgotten_at", models.DateTimeField()),
            ],
        ),
        migrations.AddField(
            model_name="membership",
            name="group_role",
            field=models.PositiveSmallIntegerField(
                choices=[(1, "viewer"), (2, "operator"), (3, "admin")], null=True
            ),
        ),
        migrations.AddField(
            model_name="signinlink",
            name="confined_to",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, to="planner.membership"
            ),
        ),
        migrations.AddField(
            model_name="token",
            name="created_by",
            field=models.CharField(default="", max_length=150),
        ),
        migrations.AddField(
            model_name="token",
            name="expires_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="token",
            name="last_used_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="token",
            name="name",
            field=models.CharField(default="", max_length=100),
        ),
        migrations.AlterField(
            model_name="membership",
            name="role",
            field=models.PositiveSmallIntegerField(
                choices=[(1, "viewer"), (2, "operator"), (3, "admin")], null=True
            ),
        ),
        migrations.CreateModel(
            name="Identity",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("issuer", models.TextField()),
                ("subject", models.CharField(max_length=255)),
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("issuer", "subject"), name="one_identity")
                ],
            },
        ),
        migrations.RunPython(take_back_sample_roles, migrations.RunPython.noop),
    ]
