// A small interpreter: a stack machine whose program finds greatest common divisors.
function mod(a, b) { return a - a / b * b; }

function PUSH() { return 0; }
function LOAD() { return 1; }
function STORE() { return 2; }
function ADD() { return 3; }
function MOD() { return 4; }
function JUMP() { return 5; }
function JUMP_IF_ZERO() { return 6; }
function HALT() { return 7; }

function emit(code, op, operand) {
  instruction = new();
  instruction.op = op;
  instruction.operand = operand;
  code.items[code.length] = instruction;
  code.length = code.length + 1;
}

// The sum of gcd(n, 720720) for n from variable 0 down to 1. Variables: n, sum, a, b.
function assemble() {
  code = new();
  code.items = new();
  code.length = 0;
  emit(code, LOAD(), 0); emit(code, JUMP_IF_ZERO(), 24);
  emit(code, PUSH(), 720720); emit(code, STORE(), 2); emit(code, LOAD(), 0); emit(code, STORE(), 3);
  emit(code, LOAD(), 3); emit(code, JUMP_IF_ZERO(), 15);
  emit(code, LOAD(), 3); emit(code, LOAD(), 2); emit(code, LOAD(), 3); emit(code, MOD(), 0);
  emit(code, STORE(), 3); emit(code, STORE(), 2); emit(code, JUMP(), 6);
  emit(code, LOAD(), 1); emit(code, LOAD(), 2); emit(code, ADD(), 0); emit(code, STORE(), 1);
  emit(code, LOAD(), 0); emit(code, PUSH(), 0 - 1); emit(code, ADD(), 0); emit(code, STORE(), 0);
  emit(code, JUMP(), 0);
  emit(code, LOAD(), 1); emit(code, HALT(), 0);
  return code.items;
}

function run(code, variables) {
  stack = new();
  top = 0;
  pc = 0;
  while (code[pc].op != HALT()) {
    op = code[pc].op;
    operand = code[pc].operand;
    pc = pc + 1;
    if (op == PUSH()) {
      stack[top] = operand;
      top = top + 1;
      continue;
    }
    if (op == LOAD()) {
      stack[top] = variables[operand];
      top = top + 1;
      continue;
    }
    if (op == STORE()) {
      top = top - 1;
      variables[operand] = stack[top];
      continue;
    }
    if (op == ADD()) {
      top = top - 1;
      stack[top - 1] = stack[top - 1] + stack[top];
      continue;
    }
    if (op == MOD()) {
      top = top - 1;
      stack[top - 1] = mod(stack[top - 1], stack[top]);
      continue;
    }
    if (op == JUMP()) {
      pc = operand;
      continue;
    }
    if (op == JUMP_IF_ZERO()) {
      top = top - 1;
      if (stack[top] == 0) {
        pc = operand;
      }
    }
  }
  return stack[top - 1];
}

function main() {
  code = assemble();
  total = 0;
  job = 1;
  while (job <= 100) {
    variables = new();
    variables[0] = 150 * job;
    variables[1] = 0;
    variables[2] = 0;
    variables[3] = 0;
    total = total + run(code, variables);
    job = job + 1;
  }
  println(total);
}
