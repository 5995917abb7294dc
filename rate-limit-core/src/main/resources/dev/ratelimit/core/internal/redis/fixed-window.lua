local function fixedWindow()
  return {
    load = function(c)
      if loadFields(c) < windowOf(c, c.at) then
        c.used = 0
      end
    end,

    level = function(c)
      return c.used, 0
    end,

    add = function(c, cost, time)
      if time >= windowOf(c, c.at) then
        c.used, c.changed = min(c.used + cost, c.maxUsage), true
      end
    end,

    refund = function(c, r)
      if c.used > 0 and r.at >= windowOf(c, c.at) and holdsCharge(c, r) then
        c.used, c.changed = max(c.used - r.unused, 0), true
      end
    end,

    snapshot = snapshotFields,

    save = function(c)
      saveFields(c, c.count, c.capacity, c.used > 0 and windowOf(c, c.at) + c.period or now)
    end,
  }
end

