"""Stack traces stay whole."""

import json

import pytest

from tests.analysis.test_patterns import line, minute, rows

TRACES = {
    "java": """ERROR [main] shop.Api - Order 17 failed
java.lang.IllegalStateException: no connection
\tat shop.Pool.take(Pool.java:41)
\tat shop.Api.order(Api.java:12)
Caused by: java.net.ConnectException: Connection refused
\tat java.base/sun.nio.ch.Net.connect(Native Method)
\t... 2 more""",
    "java, with a long message": """org.postgresql.util.PSQLException: bad query
select total
from orders
\tat shop.Orders.load(Orders.java:9)""",
    "python": """ERROR Unhandled in request 17
Traceback (most recent call last):
  File "/app/cart.py", line 3, in total
    return prices[sku]
           ~~~~~~^^^^^
KeyError: 'sku'

During handling of the above exception, another exception occurred:

Traceback (most recent call last):
  File "/app/api.py", line 9, in get
    raise Missing(sku)
shop.errors.Missing: no price""",
    "go": """panic: runtime error: invalid memory address or nil pointer dereference
[signal SIGSEGV: segmentation violation code=0x1 addr=0x0 pc=0x4a1b2c]

goroutine 17 [running]:
main.(*Cart).Total(0x0, {0xc000012345, 0x3})
\t/app/cart.go:12 +0x1d
created by net/http.(*Server).Serve in goroutine 1
\t/usr/local/go/src/net/http/server.go:3086 +0x5cb
exit status 2""",
    "go, from a logger": """ERROR charge failed
example.com/shop/pay.(*Client).Charge
\t/app/pay.go:12
main.main
\t/app/main.go:7""",
    "node": """/app/cart.js:3
    throw error;
    ^

Error: connect ECONNREFUSED 10.0.0.17:5432
    at total (/app/cart.js:3:11)
    at async Promise.all (index 0) {
  code: 'ECONNREFUSED'
}

Node.js v22.1.0""",
}
FORMS = {
    "timed": lambda text: line(1, text),
    "untimed": lambda text: text,
    "stamped": lambda text: f"{minute(1)} {text}",
    "stamped with a space": lambda text: f"2026-03-01 14:01:00,120 {text}",
    "compose": lambda text: f"web-1  | {text}",
    "docker": lambda text: json.dumps({"log": text + "\n", "stream": "stderr"}),
}
each_trace = pytest.mark.parametrize("trace", TRACES.values(), ids=TRACES)


@each_trace
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_separate_lines_are_one_entry(trace, form):
    parts = trace.split("\n")
    texts = [" INFO served", *parts, " INFO served", *trace.replace("17", "4").split("\n")]
    found, served = rows([form(text) for text in texts])
    assert (found["count"], found["is_error"]) == (2, True)
    assert served["lines"] == [0, len(parts) + 1]
    assert len(found["example"].replace("\\n", "").split("\n")) == len(parts)


@each_trace
def test_pods_may_interleave(trace):
    lines = []
    for offset, text in enumerate(trace.split("\n")):
        lines += [line(1, text, pod=pod, offset=str(offset)) for pod in "ab"]
        lines.append(line(1, "served", pod="c"))
    found, served = rows(lines)
    assert (found["count"], found["example"]) == (2, trace)
    assert served["lines"] == list(range(2, len(lines), 3))


@each_trace
def test_one_text_gives_the_template_of_separate_lines(trace):
    assert rows([trace])[0]["template"] == rows(trace.split("\n"))[0]["template"]


def test_the_last_cause_tells_traces_apart():
    other = TRACES["java"].replace("ConnectException: Connection refused", "BindException: in use")
    assert [row["template"] for row in rows(f"{TRACES['java']}\n{other}")] == [
        "ERROR Order <*> failed | Caused by: java.net.ConnectException: Connection refused",
        "ERROR Order <*> failed | Caused by: java.net.BindException: in use",
    ]


def test_a_trace_does_not_join_an_unrelated_line():
    trace = [line(9, text) for text in TRACES["python"].split("\n")[1:]]
    for unrelated in (line(9, "INFO served"), line(1, "ERROR long ago")):
        assert [0] in [row["lines"] for row in rows([unrelated, *trace])]
