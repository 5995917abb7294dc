-- The token bucket and the leaky bucket keep the same level, used - extra / period. They differ in the
-- ceiling up to which they admit, which comes with the call.
local function bucket()
  local function setLevel(c, used, credit)
    if used > 0 then
      c.used, c.extra = used, credit
    else
      c.used, c.extra = 0, 0
    end
  end

  return {
    load = function(c)
      local last = loadFields(c)
      if c.lowered and c.used > c.capacity then
        setLevel(c, c.capacity, 0)
      end
      local drained, credit = mulDiv(c.at - last, c.count, c.extra, c.period)
      setLevel(c, c.used - drained, credit)
    end,

    level = function(c)
      return c.used, c.extra
    end,

    add = function(c, cost)
      c.used, c.changed = c.used + cost, true
      if c.used > c.maxUsage then
        setLevel(c, c.maxUsage, 0)
      end
    end,

    refund = function(c, cost, time)
      local refilled, part = mulDiv(max(c.at - time, 0), c.count, 0, c.period)
      if c.used > 0 and refilled < cost and not c.void then
        local borrow = part > c.extra and 1 or 0
        setLevel(c, c.used - (cost - refilled) + borrow, c.extra - part + borrow * c.period)
        c.changed = true
      end
    end,

    snapshot = snapshotFields,

    save = function(c)
      local replenishedAt = c.at + (c.used * c.period - c.extra) / c.count
      saveFields(c, replenishedAt)
      -- Under a lowered limit the same usage lasts longer, even if this call charged nothing.
      if c.lowered and not c.changed and call('PTTL', c.key) * 1000 < replenishedAt - now then
        call('PEXPIRE', c.key, millisUntil(replenishedAt))
      end
    end,
  }
end

