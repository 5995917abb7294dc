-- Runs the calls that Batch.java has packed into ARGV[1], with one key for each step. It answers with the
-- state that each step found and how often it charged; the caller works out the rest.

local ACQUIRE, CHARGE, REFUND, RESET = 0, 2, 3, 4

-- An algorithm's functions are made only if a step needs them, since Redis runs this whole text on every call.
local makers = { fixedWindow, slidingWindowLog, slidingWindowCounter, bucket, bucket }
local algorithms = {}

local argument, position, keys = ARGV[1], 1, 0
local reply = { pack('>d', now) }

local function open(kind)
  local code, shadow, late, count, period, capacity, largest, cost, ceiling, fraction, chargedAt,
    older, olderAt, newer, newerAt, after = unpack('>BBBdddddddddddd', argument, position)
  position, keys = after, keys + 1
  local algorithm = algorithms[code] or makers[code + 1]()
  algorithms[code] = algorithm
  local c = {
    key = KEYS[keys], algorithm = algorithm, count = count, period = period, capacity = capacity, largest = largest,
    cost = cost, asked = kind == CHARGE and 1 or cost, shadow = shadow == 1, at = now, used = 0, extra = 0,
  }
  if kind == RESET then
    call('DEL', c.key)
  elseif kind == REFUND then
    c.refunding, c.chargedAt, c.late = true, chargedAt, late == 1
  end
  algorithm.load(c)
  if older > 0 then
    algorithm.add(c, older, olderAt)
  end
  if newer > 0 then
    algorithm.add(c, newer, newerAt)
  end
  return c, ceiling, fraction
end

local function close(c, charges)
  local algorithm, coming = c.algorithm, charges * c.cost
  local at, used, extra, extraAt, exactUntil = algorithm.snapshot(c, coming)
  reply[#reply + 1] = pack('>dddddd', at, used, extra, extraAt, exactUntil, charges)
  if coming > 0 then
    algorithm.add(c, coming, c.at)
  end
  algorithm.save(c)
end

-- Admits as many of `requests` identical gates as every counter but the shadows has room for.
local function acquire(steps, requests)
  local counters, admitted = {}, requests
  for i = 1, steps do
    local c, ceiling, fraction = open(ACQUIRE)
    local level, credit = c.algorithm.level(c)
    local spare = ceiling - level + (fraction + credit >= c.period and 1 or 0)
    c.room = spare < 0 and 0 or c.cost == 0 and requests or divide(spare, c.cost) + 1
    if not c.shadow then
      admitted = min(admitted, c.room)
    end
    counters[i] = c
  end
  for i = 1, steps do
    close(counters[i], min(admitted, counters[i].room))
  end
end

-- A client may send a call again after losing its connection. A charge then counts twice, which errs toward
-- limiting; a refund must not, so it leaves a marker for a few seconds.
local function refund()
  local c = open(REFUND)
  keys = keys + 1
  if not call('GET', KEYS[keys]) then
    c.algorithm.refund(c, c.cost, c.chargedAt)
  end
  close(c, 0)
  local lifetime = call('PTTL', c.key)
  if lifetime > 0 then
    call('SET', KEYS[keys], '', 'PX', min(lifetime, 5000))
  end
end

while position <= #argument do
  local kind, steps, requests
  kind, steps, requests, position = unpack('>BI4I4', argument, position)
  if kind == ACQUIRE then
    acquire(steps, requests)
  elseif kind == REFUND then
    refund()
  else
    for _ = 1, steps do
      close(open(kind), kind == CHARGE and 1 or 0)
    end
  end
end

return table.concat(reply)
