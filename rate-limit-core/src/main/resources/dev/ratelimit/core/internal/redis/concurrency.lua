-- A sorted set of leases, each scored by the time at which it lapses. A lease's name holds its cost. The sum of the
-- costs is the score of one more member, negated so that it sorts before all times. A step may have a lease to take,
-- renew or release.
local TOTAL, MOST_LAPSED, RENEW = 'total', 500, 1

local function costOf(name)
  local _, _, cost = unpack('>ddd', name)
  return cost
end

-- Each returns the cost that it has added or removed.
local function hold(key, lease)
  return call('ZADD', key, format('%d', now + lease.lifetime), lease.name) * costOf(lease.name)
end

local function release(key, name)
  return call('ZREM', key, name) * costOf(name)
end

algorithms[6] = function(key, step)
  local lease = step.lease
  local stored = 0 - tonumber(call('ZSCORE', key, TOTAL) or 0)
  local used, held = stored, lease and lease.kind == RENEW
  if used > 0 then
    for _, name in ipairs(call('ZRANGEBYSCORE', key, 0, format('%d', now), 'LIMIT', 0, MOST_LAPSED)) do
      used = used - release(key, name)
    end
  end
  -- A lease that is to be taken is released first, since the command may be running for the second time.
  if held then
    used = used + hold(key, lease)
  elseif lease and used > 0 then
    used = used - release(key, lease.name)
  end

  local charges = admit(step, used, 0)
  answer(charges, now, used, 0)
  if charges * step.cost > 0 then
    used, held = used + hold(key, lease), true
  end

  if used <= 0 and stored > 0 then
    call('DEL', key)
  elseif used ~= stored then
    call('ZADD', key, format('%d', -used), TOTAL)
  end
  if held then
    call('PEXPIRE', key, millisUntil(now + lease.lifetime))
  end
end
