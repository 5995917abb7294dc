-- Runs the steps that CommandBatch.java has packed into ARGV[1]. For each, it answers with the state that it found and
-- with how many requests it charged. Java works out the decisions from that. An operation is the first letter of
-- acquire, peek, charge or reset.
local position, keyIndex, lastStep = 1, 0, nil

-- How many requests the steps of the present command have room for so far.
local admitted

local function runStep()
  local step, argument = lastStep, ARGV[1]
  if argument:byte(position) == 0 then -- the same as the last one, but for its key
    position = position + 1
  else
    local code, count, period, capacity, maxAdmitted, maxUsage, hasCalendar,
      operation, requests, cost, ceiling, fraction, shadow, continues, adjustments, after =
      unpack('>BdddddBc1ddddBBB', argument, position)
    step = {
      code = code, count = count, period = period, capacity = capacity, maxAdmitted = maxAdmitted, maxUsage = maxUsage,
      operation = operation, requests = requests, cost = cost, ceiling = ceiling, fraction = fraction,
      shadow = shadow == 1, continues = continues == 1, adjustments = adjustments,
    }
    lastStep, position = step, after
    if hasCalendar == 1 then
      step.calendar, position = readCalendar(position)
    end
  end
  keyIndex = keyIndex + 1
  local key = KEYS[keyIndex]
  for _ = 1, step.adjustments do
    keyIndex = keyIndex + 1
    position = adjust(key, step, KEYS[keyIndex], position)
  end
  if step.operation == 'r' then
    call('DEL', key)
  end
  algorithms[step.code](key, step)
end

-- An acquire stands for several identical requests, and admits as many as all its counters have room for. Shadows stop
-- nothing. So that all the counters are loaded before any is charged, each step runs the next one from here, and so the
-- last is the first to answer.
function admit(step, level, credit)
  if step.operation ~= 'a' then
    return step.operation == 'c' and 1 or 0
  end
  local requests, cost = step.requests, step.cost
  local spare = step.ceiling - level + (step.fraction + credit >= step.period and 1 or 0)
  local room = spare < 0 and 0 or spare >= (requests - 1) * cost and requests or (spare - fmod(spare, cost)) / cost + 1
  admitted = admitted or requests
  if room < admitted and not step.shadow then
    admitted = room
  end
  if step.continues then
    runStep()
  end
  return room < admitted and room or admitted
end

while keyIndex < #KEYS do
  admitted = nil
  runStep()
end
return table.concat(reply)
