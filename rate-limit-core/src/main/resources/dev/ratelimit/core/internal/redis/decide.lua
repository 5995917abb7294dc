-- Runs the commands that CommandBatch.java has packed into ARGV[1]. For each step, it answers with the state
-- that it found and with how many requests it charged. Java works out the decisions from that.
local ACQUIRE, CHARGE, RESET = 0, 2, 3
local USAGE_REPORT, LEASE_CHANGE = 0, 2
local HAS_CALENDAR = 128

-- Redis runs this whole text on every call, so an algorithm's functions are made only if a step needs them.
local makers = { fixedWindow, slidingWindowLog, slidingWindowCounter, bucket, bucket, concurrency }
local algorithms = {}
local argument, position, keyIndex = ARGV[1], 1, 0
local reply = { pack('>d', now) }

local function newCounter(key, code, count, period, capacity, maxAdmitted, maxUsage, cost, asked)
  local algorithm = algorithms[code] or makers[code % HAS_CALENDAR + 1]()
  algorithms[code] = algorithm
  local c = {
    key = key, algorithm = algorithm, count = count, period = period, capacity = capacity,
    maxAdmitted = maxAdmitted, maxUsage = maxUsage, at = now, used = 0, extra = 0,
    cost = cost, asked = asked,
  }
  if code >= HAS_CALENDAR then
    local calendar = { unpack('>ddddB', argument, position) }
    c.calendar, calendar.provisional, position = calendar, calendar[5] == 1, calendar[6]
  end
  return c
end

local function applyAdjustment(step)
  -- A report is sent until it is acknowledged, so `marker` remembers the last one that was applied.
  local function applyReport(c, marker, sequence, older, olderAt, olderEnd, newer, newerAt, newerEnd)
    local applied = tonumber(call('GET', marker) or 0)
    if sequence > applied then
      c.algorithm.load(c)
      if older > 0 then
        c.algorithm.add(c, older, olderAt, olderEnd)
      end
      if newer > 0 then
        c.algorithm.add(c, newer, newerAt, newerEnd)
      end
      c.algorithm.save(c)
    end
    call('SET', marker, format('%d', max(sequence, applied)), 'PX', 60000)
  end

  -- A Redis client may send a command again after it has lost its connection, so a refund leaves a marker too.
  local function applyRefund(c, marker, ...)
    local hasMarker = marker ~= c.key -- it has none while its slot is being moved
    if not (hasMarker and call('GET', marker)) then
      local r = {}
      r.unused, r.receivedBy, r.reach, r.cost, r.at, r.heldUntil, r.used, r.extra, r.refunded = ...
      c.refunding = true
      c.algorithm.load(c)
      c.algorithm.refund(c, r)
      c.algorithm.save(c)
      local lifetime = hasMarker and call('PTTL', c.key) or 0
      if lifetime > 0 then
        call('SET', marker, '', 'PX', min(lifetime, 5000))
      end
    end
  end

  local code, count, period, capacity, maxAdmitted, maxUsage, kind, numbersAt = unpack('>BdddddB', argument, position)
  position, keyIndex = numbersAt + 9 * 8, keyIndex + 1
  if kind == LEASE_CHANGE then
    local change, lifetime, holder, number, cost = unpack('>ddddd', argument, numbersAt)
    step.lease = { kind = change, lifetime = lifetime, name = pack('>ddd', holder, number, cost) }
    return
  end
  local c = newCounter(step.key, code, count, period, capacity, maxAdmitted, maxUsage)
  local apply = kind == USAGE_REPORT and applyReport or applyRefund
  apply(c, KEYS[keyIndex], unpack('>ddddddddd', argument, numbersAt))
end

-- Reads the next step, applies its adjustments, and loads its counter.
local function beginStep(operation)
  local code, count, period, capacity, maxAdmitted, maxUsage, cost, ceiling, fraction, shadow, adjustments, after =
    unpack('>BddddddddBB', argument, position)
  position, keyIndex = after, keyIndex + 1
  local asked = operation == CHARGE and 1 or cost
  local c = newCounter(KEYS[keyIndex], code, count, period, capacity, maxAdmitted, maxUsage, cost, asked)
  for _ = 1, adjustments do
    applyAdjustment(c)
  end
  if operation == RESET then
    call('DEL', c.key)
  else
    c.algorithm.load(c)
  end
  return c, ceiling, fraction, shadow == 1
end

-- Adds the step's result to the reply, charges its cost that many times, and saves the counter.
local function endStep(c, charges)
  local algorithm, coming = c.algorithm, charges * c.cost
  local at, used, extra, extraAt, exactUntil = algorithm.snapshot(c, coming)
  if c.other then
    reply[#reply + 1] = pack('>dB', charges, 1) .. packOther(c.other) .. pack('>ddddd', at, used, extra, extraAt, exactUntil)
  else
    reply[#reply + 1] = pack('>dBddddd', charges, 0, at, used, extra, extraAt, exactUntil)
  end
  if coming > 0 then
    algorithm.add(c, coming, c.at)
  end
  algorithm.save(c)
end

-- Admits as many of `requests` identical commands as every counter has room for. Shadows stop nothing.
local function acquire(steps, requests)
  local counters, admitted = {}, requests
  for i = 1, steps do
    local c, ceiling, fraction, shadow = beginStep(ACQUIRE)
    local level, credit = c.algorithm.level(c)
    local spare = ceiling - level + (fraction + credit >= c.period and 1 or 0)
    c.room = spare < 0 and 0 or spare >= (requests - 1) * c.cost and requests or divide(spare, c.cost) + 1
    if c.room < admitted and not shadow then
      admitted = c.room
    end
    counters[i] = c
  end
  for i = 1, steps do
    local c = counters[i]
    endStep(c, c.room < admitted and c.room or admitted)
  end
end

while position <= #argument do
  local operation, steps, requests
  operation, steps, requests, position = unpack('>BI4I4', argument, position)
  if operation == ACQUIRE then
    acquire(steps, requests)
  else
    for _ = 1, steps do
      endStep(beginStep(operation), operation == CHARGE and 1 or 0)
    end
  end
end
return table.concat(reply)
