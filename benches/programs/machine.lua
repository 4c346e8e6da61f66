local PUSH, LOAD, STORE, ADD, MOD, JUMP, JUMP_IF_ZERO, HALT = 0, 1, 2, 3, 4, 5, 6, 7

local function emit(code, op, operand)
  code[#code + 1] = {op = op, operand = operand}
end

local function assemble()
  local code = {}
  emit(code, LOAD, 1); emit(code, JUMP_IF_ZERO, 25)
  emit(code, PUSH, 720720); emit(code, STORE, 3); emit(code, LOAD, 1); emit(code, STORE, 4)
  emit(code, LOAD, 4); emit(code, JUMP_IF_ZERO, 16)
  emit(code, LOAD, 4); emit(code, LOAD, 3); emit(code, LOAD, 4); emit(code, MOD, 0)
  emit(code, STORE, 4); emit(code, STORE, 3); emit(code, JUMP, 7)
  emit(code, LOAD, 2); emit(code, LOAD, 3); emit(code, ADD, 0); emit(code, STORE, 2)
  emit(code, LOAD, 1); emit(code, PUSH, -1); emit(code, ADD, 0); emit(code, STORE, 1)
  emit(code, JUMP, 1)
  emit(code, LOAD, 2); emit(code, HALT, 0)
  return code
end

local function run(code, variables)
  local stack = {}
  local top = 0
  local pc = 1
  while code[pc].op ~= HALT do
    local op, operand = code[pc].op, code[pc].operand
    pc = pc + 1
    if op == PUSH then
      top = top + 1
      stack[top] = operand
    elseif op == LOAD then
      top = top + 1
      stack[top] = variables[operand]
    elseif op == STORE then
      variables[operand] = stack[top]
      top = top - 1
    elseif op == ADD then
      top = top - 1
      stack[top] = stack[top] + stack[top + 1]
    elseif op == MOD then
      top = top - 1
      stack[top] = stack[top] % stack[top + 1]
    elseif op == JUMP then
      pc = operand
    elseif op == JUMP_IF_ZERO then
      if stack[top] == 0 then
        pc = operand
      end
      top = top - 1
    end
  end
  return stack[top]
end

local function main()
  local code = assemble()
  local total = 0
  for job = 1, 100 do
    total = total + run(code, {150 * job, 0, 0, 0})
  end
  print(total)
end

main()
