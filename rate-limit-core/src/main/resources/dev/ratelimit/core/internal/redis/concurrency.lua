-- A sorted set of leases, each scored by the time at which it lapses. A lease's name holds its cost. The sum of the
-- costs is the score of one more member, negated so that it sorts before all times.
local function concurrency()
  local TOTAL, MOST_DROPPED = 'total', 500
  local RENEW = 1

  local function change(c, amount)
    c.used, c.changed = c.used + amount, true
  end

  local function costOf(name)
    local _, _, cost = unpack('>ddd', name)
    return cost
  end

  local function hold(c, lease)
    change(c, call('ZADD', c.key, format('%d', now + lease.lifetime), lease.name) * costOf(lease.name))
    c.lifetime = lease.lifetime
  end

  local function release(c, lease)
    if call('ZREM', c.key, lease.name) == 1 then
      change(c, -costOf(lease.name))
    end
  end

  return {
    load = function(c)
      c.used = 0 - tonumber(call('ZSCORE', c.key, TOTAL) or 0)
      if c.used > 0 then
        local lapsed = call('ZRANGEBYSCORE', c.key, 0, format('%d', now), 'LIMIT', 0, MOST_DROPPED)
        for _, name in ipairs(lapsed) do
          release(c, { name = name })
        end
      end
      -- A lease that is to be taken is released first, since the command may be running for the second time.
      local lease = c.lease
      if lease and lease.kind == RENEW then
        hold(c, lease)
      elseif lease and c.used > 0 then
        release(c, lease)
      end
    end,

    level = function(c)
      return c.used, 0
    end,

    add = function(c)
      hold(c, c.lease)
    end,

    snapshot = snapshotFields,

    save = function(c)
      if c.changed and c.used <= 0 then
        call('DEL', c.key)
      elseif c.changed then
        call('ZADD', c.key, format('%d', -c.used), TOTAL)
        if c.lifetime then
          call('PEXPIRE', c.key, millisUntil(now + c.lifetime))
        end
      end
    end,
  }
end

