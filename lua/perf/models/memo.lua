---A table that fills itself: `memo[key]` is `make(key)`, made once. A nil key gives nil.
---@generic K, V
---@param make fun(key: K): V
---@return table<K, V>
return function(make)
  return setmetatable({}, {
    __index = function(known, key)
      if key == nil then return nil end
      local value = make(key)
      known[key] = value
      return value
    end,
  })
end
