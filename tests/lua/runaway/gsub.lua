local text = "aaaa"
while true do text = select(2, pcall(string.gsub, text, ".", text)) end
