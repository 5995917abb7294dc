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
      local last, count, capacity = loadFields(c)
      local start = windowOf(c, c.at)
      if last < start then
        c.used, c.extra = 0, last >= start - c.period and c.used or 0
      end
      -- A lower limit sees each count as its own capacity at most. The higher one stays on record meanwhile.
      if c.refunding or (c.capacity < capacity and max(c.used, c.extra) > c.capacity) then
        c.other = { count = count, capacity = capacity, used = 0, extra = 0 }
      end
    end,

    level = function(c)
      local most = c.other and c.capacity or c.maxUsage
      local current, previous = min(c.used, most), min(c.extra, most)
      return current + mulDiv(previous, c.period - fmod(c.at, c.period), c.period - 1, c.period), 0
    end,

    add = change,

    refund = function(c, r)
      if holdsCharge(c, r) then
        change(c, -r.unused, r.at)
      end
    end,

    snapshot = snapshotFields,

    save = function(c)
      local windows = c.used > 0 and 2 or c.extra > 0 and 1 or 0
      local limit = c.other or c
      saveFields(c, limit.count, limit.capacity, windowOf(c, c.at) + windows * c.period)
    end,
  }
end

