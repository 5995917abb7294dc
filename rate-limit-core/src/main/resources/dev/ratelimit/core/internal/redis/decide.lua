-- Runs the steps that ScriptInput.java has packed into ARGV[1]. A step loads one counter, has its algorithm change it, and
-- saves it. It answers with the state that it found and with how many requests it charged. Java works out the decisions.
local keys, keyIndex, position, reply = KEYS, 0, 9, { pack('>d', now), nil }

-- The argument starts with the time at which it expires. After that, nothing is run and the answer is just the clock.
if now > unpack('>d', ARGV[1]) then
  return reply[1]
end

-- The step, which holds for as many keys as `repeats` says. Its limit has the numbers of Limit.java. Its operation is the
-- first letter of acquire, test, peek, charge or reset, or of the adjustments usage and give-back.
local repeats, operation, algorithm, count, period, capacity, maxAdmitted, maxUsage, calendar = 0
local requests, cost, ceiling, fraction, shadow, continues, isString, report, refund, lease

-- The numbers of OwnLimit.java, if the step has one, and whether it leaves the one that the counter has recorded.
local ownCount, ownCapacity, keepsOwn

-- How many requests the earlier steps of the same command had room for.
local admitted

-- The counter's key and its string, and the key that marks an adjustment as applied.
local key, value, marker

while keyIndex < #keys or repeats > 0 do
  if marker and repeats > 0 then -- an adjustment is repeated as a peek at the counter that it has left
    operation, keepsOwn, marker, report, refund = 'p', 1, nil, nil, nil
  else
    keyIndex = keyIndex + 1
    key, value, marker = keys[keyIndex], nil, nil
  end
  if repeats == 0 then
    local hasOwn, hasCalendar, hasAdjustment
    repeats, operation, algorithm, count, period, capacity, maxAdmitted, maxUsage, requests, cost, ceiling, fraction,
      shadow, continues, isString, keepsOwn, hasOwn, hasCalendar, hasAdjustment, position =
      unpack('>Hc1BdddddddddBBBBBBB', ARGV[1], position)
    ownCount, ownCapacity, calendar, report, refund, lease = nil, nil, nil, nil, nil, nil
    if hasOwn == 1 then
      ownCount, ownCapacity, position = unpack('>dd', ARGV[1], position)
    end
    if hasCalendar == 1 then
      calendar, position = readCalendar(position)
    end
    if operation == 'u' then
      keyIndex, marker = keyIndex + 1, keys[keyIndex + 1]
      report, refund, position = readReport(marker, position)
    elseif operation == 'g' then
      keyIndex, marker = keyIndex + 1, keys[keyIndex + 1]
      report, refund, position = readRefund(key, marker, position)
    elseif hasAdjustment == 1 then
      lease, position = readLease(position)
    end
  end
  repeats = repeats - 1
  if operation == 'r' then
    call('DEL', key)
  end

  -- Buckets and windows store a string of six doubles: the time of the last charge, `used`, `extra`, the count and the
  -- capacity that the usage was run up under, and the time of the first charge, by which a refund can tell that the
  -- counter was reset. A bucket may add a tail of up to 64 bytes. The key's own limit follows if it is not the stored one.
  local last, used, extra, storedCount, storedCapacity, born, tail = now, 0, 0, count, capacity, nil, nil
  local recordedCount, recordedCapacity
  value = value or isString == 1 and call('GET', key)
  if value then
    last, used, extra, storedCount, storedCapacity, born = unpack('>dddddd', value)
    recordedCount, recordedCapacity, tail = storedCount, storedCapacity, #value > 48 and value:sub(49, 112)
    if #value > 112 then
      recordedCount, recordedCapacity = unpack('>dd', value, 113)
      tail = tail ~= string.rep('\0', 64) and tail
    end
  end
  local at = last > now and last or now

  -- The algorithm brings `used` and `extra` to the time `at`, sets `level` to the usage that counts against the ceiling,
  -- and includes admit.lua. It then makes the charge. It sets `expiry` if the key's life changes, and `changed` if the
  -- string does. The other variables here are for the answer, and are those of CounterSnapshot.java.
  local level, expiry, changed, charges, usedBefore, extraBefore, extraAt, exactUntil, other

  -- [algorithms]

  if expiry then
    -- It is rounded up, and formatted here because some versions of Redis would pass a large number on as 1e+09.
    local millis = expiry > now and (expiry - now) / 1000 or 0
    millis = format('%d', millis - millis % 1 + 2)
    if changed then
      if keepsOwn == 0 or not value then
        recordedCount, recordedCapacity = ownCount or count, ownCapacity or capacity
      end
      if recordedCount ~= storedCount or recordedCapacity ~= storedCapacity then
        tail = ((tail or '') .. string.rep('\0', 64)):sub(1, 64) .. pack('>dd', recordedCount, recordedCapacity)
      end
      value = pack('>dddddd', at, used, extra, storedCount, storedCapacity, born or at)
      value = tail and value .. tail or value
      call('SET', key, value, 'PX', millis)
    else
      call('PEXPIRE', key, millis)
    end
  end

  if report and report.mark then
    call('SET', marker, report.mark, 'PX', '60000')
  elseif not marker and operation ~= 't' then
    -- The first byte says how many of the seldom needed parts follow.
    reply[#reply + 1] = not (extraAt or other) and pack('>Bdddd', 0, charges, at, usedBefore, extraBefore)
      or not other and pack('>Bdddddd', 1, charges, at, usedBefore, extraBefore, extraAt, exactUntil or 0)
      or pack('>Bdddddddddd', 2, charges, at, usedBefore, extraBefore, extraAt or 0, 0,
        other.count, other.capacity, other.used, other.extra)
    if operation == 'p' then
      reply[#reply + 1] = pack('>dd', recordedCount or 0, recordedCapacity or 0)
    end
  end
end
return table.concat(reply)
