-- `used` is the count of the current window and `extra` that of the previous one.
local function slidingWindowCounter()
  local function change(c, amount, time)
    local start = windowOf(c, c.at)
    if time >= start - c.period then
      local window = time >= start and 'used' or 'extra'
      c[window], c.changed = min(max(c[window] + amount, 0), c.maxUsage), true
    end
  end

  return {
    load = function(c)
      local last = loadFields(c)
      local start = windowOf(c, c.at)
      if last < start then
        c.used, c.extra = 0, last >= start - c.period and c.used or 0
      end
      if c.lowered then
        c.used, c.extra = min(c.used, c.capacity), min(c.extra, c.capacity)
      end
    end,

    level = function(c)
      return c.used + mulDiv(c.extra, c.period - fmod(c.at, c.period), c.period - 1, c.period), 0
    end,

    add = change,

    refund = function(c, cost, time)
      if c.born and not c.void then
        change(c, -cost, time)
      end
    end,

    snapshot = snapshotFields,

    save = function(c)
      local windows = c.used > 0 and 2 or c.extra > 0 and 1 or 0
      saveFields(c, windowOf(c, c.at) + windows * c.period)
    end,
  }
end

