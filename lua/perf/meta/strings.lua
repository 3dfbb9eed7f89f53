---@meta

---@class perf.core
---@field strings perf.core.strings

---What reports do to text. perf.escape describes the first three.
---@class perf.core.strings
---@field utf8 fun(text: string): string
---@field printable fun(text: string|number): string
---@field markup fun(text: string|number): string
---@field text_width fun(text: string): integer how many cells of a terminal it takes
---@field grouped fun(number: number, decimals: integer?): string with commas between thousands
---@field sha256 fun(bytes: string): string in hexadecimal
---@field from_utf16 fun(bytes: string): string? as UTF-8, if they are valid; they start with a byte order mark
