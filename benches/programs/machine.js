"use strict";

const PUSH = 0, LOAD = 1, STORE = 2, ADD = 3, MOD = 4, JUMP = 5, JUMP_IF_ZERO = 6, HALT = 7;

function emit(code, op, operand) {
  code.push({op, operand});
}

function assemble() {
  const code = [];
  emit(code, LOAD, 0); emit(code, JUMP_IF_ZERO, 24);
  emit(code, PUSH, 720720); emit(code, STORE, 2); emit(code, LOAD, 0); emit(code, STORE, 3);
  emit(code, LOAD, 3); emit(code, JUMP_IF_ZERO, 15);
  emit(code, LOAD, 3); emit(code, LOAD, 2); emit(code, LOAD, 3); emit(code, MOD, 0);
  emit(code, STORE, 3); emit(code, STORE, 2); emit(code, JUMP, 6);
  emit(code, LOAD, 1); emit(code, LOAD, 2); emit(code, ADD, 0); emit(code, STORE, 1);
  emit(code, LOAD, 0); emit(code, PUSH, -1); emit(code, ADD, 0); emit(code, STORE, 0);
  emit(code, JUMP, 0);
  emit(code, LOAD, 1); emit(code, HALT, 0);
  return code;
}

function run(code, variables) {
  const stack = [];
  let top = 0;
  let pc = 0;
  while (code[pc].op !== HALT) {
    const {op, operand} = code[pc++];
    switch (op) {
      case PUSH:
        stack[top++] = operand;
        break;
      case LOAD:
        stack[top++] = variables[operand];
        break;
      case STORE:
        variables[operand] = stack[--top];
        break;
      case ADD:
        top--;
        stack[top - 1] += stack[top];
        break;
      case MOD:
        top--;
        stack[top - 1] %= stack[top];
        break;
      case JUMP:
        pc = operand;
        break;
      case JUMP_IF_ZERO:
        if (stack[--top] === 0) {
          pc = operand;
        }
        break;
    }
  }
  return stack[top - 1];
}

function main() {
  const code = assemble();
  let total = 0;
  for (let job = 1; job <= 100; job++) {
    total += run(code, [150 * job, 0, 0, 0]);
  }
  console.log(String(total));
}

main();
