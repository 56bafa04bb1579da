question: "Sample: why is checkout failing since the last deploy?"
window: 1h
max_parallel: 4
params: {run: null, service: null}
branches:
  - id: ci-logs
    objective: Find failures in the latest CI run
    tool: files.read
    args: {path: "${{ params.run }}/ci/*.log", contains: FAILED}

  - id: deploy
    objective: See what is deployed, and since when
    tool: http.get
    args: {url: "${{ params.service }}/deploy"}

  - id: deploys
    objective: List the recent deploys
    tool: sample.deploys
    args: {run: "${{ params.run }}"}

  - id: metrics
    objective: Get the error rate, minute by minute
    tool: sample.metrics
    args: {run: "${{ params.run }}"}

  - id: commits
    objective: List the recent commits
    tool: git.log
    args: {ref: "${{ params.run }}"}

  - id: logs
    objective: Read the service's own log
    tool: files.read
    args: {path: "${{ params.run }}/checkout.log*", limit: 5000}

  - id: traces
    objective: Fetch slow traces (this source hangs, on purpose)
    tool: http.get
    args: {url: "${{ params.service }}/traces"}
    timeout: 4s

  - id: flags
    objective: Read the feature flag log (this file is missing, on purpose)
    tool: files.read
    args: {path: "${{ params.run }}/flags.log"}

  - id: flag-code
    objective: Find where the changed flag is used
    tool: git.grep
    args: {ref: "${{ params.run }}", pattern: "${{ flags.data.lines[-1].text }}"}

  - id: shifts
    objective: Find which metric moved, and when
    tool: analyze.shifts
    depends_on: metrics

  - id: patterns
    objective: Find what is new in the log
    tool: analyze.patterns
    depends_on: logs

  - id: timeline
    objective: Line up the changes against the first symptom
    tool: analyze.timeline
    after: [deploys, commits, shifts, patterns, traces, flags]

  - id: change
    objective: Show the commit that is most suspect
    tool: git.show
    args: {ref: "${{ timeline.data.suspects[?kind=='commit'].sha | [0] }}"}
