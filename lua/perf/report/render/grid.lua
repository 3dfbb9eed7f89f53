-- A table of a page. Its first rows are markup, and all are data for assets/tables, so a long one loads quickly.
local escape = require("perf.escape").html
local new_column = require "perf.report.render.grid_column"

local FIRST_ROWS = 50
local TOTAL = 'Total<span class="scope"></span>'

---@class perf.Cell
---@field [1] string What is shown
---@field [2]? number What it sorts by, if not by its text
---@field [3]? string Where it links to
---@field [4]? string Its class, such as "warning" or "error"
---@field [5]? string What is shown on hover

local function open_cell(out, column)
  out:write(column.numeric and '<td class="number">' or "<td>")
end

local function write_row(out, columns, cells)
  out:write "<tr>"
  for i, cell in ipairs(cells) do
    open_cell(out, columns[i])
    out:write(cell[3] and ('<a href="%s">%s</a>'):format(escape(cell[3]), escape(cell[1])) or escape(cell[1]), "</td>")
  end
  out:write "</tr>\n"
end

-- The word takes the first cell that has no figure, or else a row of its own.
local function write_totals(out, columns, totals)
  local free = 1
  while totals[free] do free = free + 1 end
  out:write("<tfoot>", free > #columns and "<tr><td>" .. TOTAL .. "</td></tr>" or "", "<tr>")
  for i, column in ipairs(columns) do
    open_cell(out, column)
    out:write(i == free and TOTAL or escape(totals[i] or ""), "</td>")
  end
  out:write "</tr></tfoot>"
end

local function write_data(out, columns, count, row_at)
  local stores, numbers = {}, {}
  for i, column in ipairs(columns) do stores[i] = new_column(column.numeric) end
  local row_format = "%s" .. ("%d"):rep(#columns, ",")
  out:write '{"cells":'
  for n = 1, count do
    local cells = row_at(n)
    for i = 1, #stores do numbers[i] = stores[i]:add(cells[i]) end
    out:write(row_format:format(n == 1 and "[" or ",", table.unpack(numbers)))
  end
  out:write '],"columns":'
  for i, store in ipairs(stores) do out:write(i == 1 and "[" or ",", store:encode()) end
  out:write "]}"
end

---@param out file*
---@param columns { heading: string, numeric?: boolean }[]
---@param count integer
---@param row_at fun(n: integer): perf.Cell[] It may refill what it returned before
---@param limit? integer How many rows are shown at first
---@param totals? table<integer, string> By the number of the column
return function(out, columns, count, row_at, limit, totals)
  if count == 0 then
    out:write '<p class="muted">None.</p>\n'
    return
  end
  out:write '<div class="grid"><div class="scroll"><table>\n<thead><tr>'
  for _, column in ipairs(columns) do
    out:write(column.numeric and '<th class="number">' or "<th>", "<button>", escape(column.heading), "</button></th>")
  end
  out:write "</tr></thead>\n<tbody>\n"
  for n = 1, math.min(count, limit or FIRST_ROWS) do write_row(out, columns, row_at(n)) end
  out:write "</tbody>"
  if totals and next(totals) then write_totals(out, columns, totals) end
  out:write '</table></div>\n<script type="application/json">'
  write_data(out, columns, count, row_at)
  out:write "</script></div>\n"
end
