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

  - id: metrics
    objective: Get the error rate, minute by minute
    tool: http.get
    args: {url: "${{ params.service }}/metrics"}

  - id: commits
    objective: List the recent commits
    tool: git.log
    args: {ref: "${{ params.run }}"}

  - id: errors
    objective: Read the service's own errors
    tool: files.read
    args: {path: "${{ params.run }}/checkout.log*", contains: ERROR}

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

  - id: change
    objective: Show the commit that is deployed
    tool: git.show
    args: {ref: "${{ deploy.data.json.sha }}"}

  - id: compare
    objective: Line the errors up against the deploy, the commits and CI
    tool: sample.compare
    args:
      error_rate: "${{ metrics.data.json.series[0].points }}"
      deploy: "${{ deploy.data.json }}"
      commits: "${{ commits.data.items }}"
      ci_failures: "${{ ci-logs.data.lines }}"
