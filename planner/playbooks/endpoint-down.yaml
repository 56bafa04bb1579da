# An endpoint that is down: tries its DNS name, its port, its certificate and a request.
question: Why does ${{ params.host }} not answer?
params:
  host: null               # a name, not an address
  port: 443
  tls: true                # false for plain HTTP
  path: /
branches:
  - id: dns
    objective: Look up the name
    tool: http.dns
    timeout: 10s
    args: {name: "${{ params.host }}"}

  - id: tcp
    objective: Connect to the port
    tool: http.tcp
    timeout: 10s
    args: {host: "${{ params.host }}", port: "${{ params.port }}"}

  - id: tls
    objective: Check the certificate
    tool: http.tls
    timeout: 10s
    optional: true
    depends_on: tcp
    args: {host: "${{ params.tls && params.host || `null` }}", port: "${{ params.port }}"}

  # It needs the port's check, which also proves that `host` is a host and no more of a URL.
  - id: http
    objective: Make a request
    tool: http.get
    timeout: 15s
    depends_on: tcp
    args:
      url: >-
        ${{ join('', [params.tls && 'https://' || 'http://', params.host, ':',
        to_string(params.port), !starts_with(params.path, '/') && '/' || '', params.path]) }}
