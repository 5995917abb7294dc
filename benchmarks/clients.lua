-- For wrk: each request comes from a random client behind a proxy. The argument says how many clients there are.
local requests = {}

function init(args)
  for i = 0, tonumber(args[1]) - 1 do
    local address = string.format("10.0.%d.%d", math.floor(i / 256), i % 256)
    requests[i + 1] = wrk.format(nil, nil, { ["Host"] = wrk.headers["Host"], ["X-Forwarded-For"] = address })
  end
end

function request()
  return requests[math.random(#requests)]
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format("result %d %d %d %d %d", summary.requests, summary.duration, latency:percentile(99), errors.status,
    errors.connect + errors.read + errors.write))
end
