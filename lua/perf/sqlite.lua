-- Writes SQLite databases. Integers keep their 64 bits, and text is made valid UTF-8.
local core = require "perf.core"

local sqlite = {}

---Runs with one value for each parameter, and returns the id of the row that was last inserted.
---@alias perf.sqlite.Statement fun(...: integer|number|string|boolean|nil): integer

---@class perf.sqlite.Database
---@field execute fun(self: perf.sqlite.Database, sql: string) runs any number of statements
---@field prepare fun(self: perf.sqlite.Database, sql: string): perf.sqlite.Statement
---@field close fun(self: perf.sqlite.Database)

---Opens or creates a database. Whatever goes wrong with it is raised as an error.
---@type fun(path: string): perf.sqlite.Database
sqlite.open = core.sqlite.open

---Quotes the name of a table or a column.
---@param name string
---@return string
function sqlite.identifier(name)
  return '"' .. name:gsub('"', '""') .. '"'
end

---Creates a table, and returns the statement that inserts a row into it.
---@param database perf.sqlite.Database
---@param name string
---@param columns string[] their definitions
---@return perf.sqlite.Statement
function sqlite.create_table(database, name, columns)
  name = sqlite.identifier(name)
  database:execute(("CREATE TABLE %s (%s)"):format(name, table.concat(columns, ", ")))
  return database:prepare(("INSERT INTO %s VALUES (%s)"):format(name, ("?"):rep(#columns, ", ")))
end

return sqlite
