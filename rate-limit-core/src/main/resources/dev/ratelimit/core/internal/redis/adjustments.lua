-- What a step does to its counter before it decides. `marker` is a key that records it as done.
local USAGE_REPORT, LEASE_CHANGE = 0, 2

-- A report is sent until it is acknowledged, so the marker remembers the last one that was applied.
local function applyReport(key, limit, marker, sequence, older, olderAt, olderEnd, newer, newerAt, newerEnd)
  local applied = tonumber(call('GET', marker) or 0)
  if sequence > applied and older > 0 then
    algorithms[limit.code](key, limit, { cost = older, time = olderAt, windowEnd = olderEnd })
  end
  if sequence > applied and newer > 0 then
    algorithms[limit.code](key, limit, { cost = newer, time = newerAt, windowEnd = newerEnd })
  end
  call('SET', marker, format('%d', max(sequence, applied)), 'PX', 60000)
end

-- A Redis client may send a command again after it has lost its connection, so a refund leaves a marker too.
local function applyRefund(key, limit, marker, ...)
  local hasMarker = marker ~= key -- it has none while its slot is being moved
  if not (hasMarker and call('GET', marker)) then
    local r = {}
    r.unused, r.receivedBy, r.reach, r.cost, r.time, r.heldUntil, r.used, r.extra, r.refunded = ...
    algorithms[limit.code](key, limit, nil, r)
    local lifetime = hasMarker and call('PTTL', key) or 0
    if lifetime > 0 then
      call('SET', marker, '', 'PX', min(lifetime, 5000))
    end
  end
end

-- Applies the adjustment at a position of the argument, and returns the next position.
local function adjust(key, step, marker, position)
  local limit, kind, hasCalendar = {}, nil, nil
  limit.code, limit.count, limit.period, limit.capacity, limit.maxAdmitted, limit.maxUsage, hasCalendar, kind, position =
    unpack('>BdddddBB', ARGV[1], position)
  if kind == LEASE_CHANGE then
    local change, lifetime, holder, number, cost = unpack('>ddddd', ARGV[1], position)
    step.lease = { kind = change, lifetime = lifetime, name = pack('>ddd', holder, number, cost) }
  end
  local after = position + 9 * 8
  if hasCalendar == 1 then
    limit.calendar, after = readCalendar(after)
  end
  if kind ~= LEASE_CHANGE then
    local apply = kind == USAGE_REPORT and applyReport or applyRefund
    apply(key, limit, marker, unpack('>ddddddddd', ARGV[1], position))
  end
  return after
end
