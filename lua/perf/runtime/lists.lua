-- What Lua's `table` lacks for arrays.
local lists = {}

---Adds the items of `more` to the end of a list, and returns that list.
---@generic T
---@param list T[]
---@param more T[]
---@return T[]
function lists.append(list, more)
  return table.move(more, 1, #more, #list + 1, list)
end

---A new list of the items from `first` to `last`, as far as there are any. By default that is all of them.
---@generic T
---@param list T[]
---@param first? integer
---@param last? integer
---@return T[]
function lists.copy(list, first, last)
  return table.move(list, math.max(first or 1, 1), math.min(last or #list, #list), 1, {})
end

---The first of each set of items that are equal, or that have equal keys.
---@generic T
---@param list T[]
---@param key_of? fun(item: any): any
---@return T[]
function lists.unique(list, key_of)
  local firsts, seen = {}, {}
  for _, item in ipairs(list) do
    local key = key_of and key_of(item) or item
    if not seen[key] then firsts[#firsts + 1], seen[key] = item, true end
  end
  return firsts
end

---The items that have equal keys, as one list each, in the order of their first appearance.
---@generic T
---@param list T[]
---@param key_of fun(item: any): any
---@return T[][]
function lists.grouped(list, key_of)
  local groups, by_key = {}, {}
  for _, item in ipairs(list) do
    local key = key_of(item)
    if not by_key[key] then
      by_key[key] = {}
      table.insert(groups, by_key[key])
    end
    table.insert(by_key[key], item)
  end
  return groups
end

---@generic K
---@param map table<K, any>
---@return K[]
function lists.sorted_keys(map)
  local keys = {}
  for key in pairs(map) do keys[#keys + 1] = key end
  table.sort(keys)
  return keys
end

return lists
