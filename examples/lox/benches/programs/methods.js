// The twin of methods.lox.

class Account {
  /** @param {number} balance @param {?Account} next */
  constructor(balance, next) {
    this.balance = balance;
    this.next = next;
    this.payments = 0;
  }

  fee() { return 1; }
  floor() { return 0; }
  /** @param {number} amount */
  canPay(amount) { return this.balance - amount - this.fee() >= this.floor(); }
  /** @param {number} amount */
  deposit(amount) { this.balance = this.balance + amount; }

  /** @param {number} amount */
  pay(amount) {
    if (!this.canPay(amount)) {
      this.deposit(1000);
      return false;
    }
    this.balance = this.balance - amount - this.fee();
    this.payments = this.payments + 1;
    return true;
  }
}

class Checking extends Account {
  fee() { return super.fee() + 1; }
}

class Overdraft extends Checking {
  /** @param {number} balance @param {?Account} next @param {number} credit */
  constructor(balance, next, credit) {
    super(balance, next);
    this.credit = credit;
  }

  floor() { return -this.credit; }

  fee() {
    if (this.balance < 0) return super.fee() * 2;
    return super.fee();
  }
}

class Savings extends Account {
  floor() { return 100; }
  /** @param {number} amount */
  deposit(amount) { super.deposit(amount + 10); }
}

class Ledger {
  constructor() {
    this.paid = 0;
    this.refused = 0;
  }

  /** @param {boolean} isPaid */
  record(isPaid) {
    if (isPaid) this.paid = this.paid + 1; else this.refused = this.refused + 1;
    return this;
  }

  /** @param {?Account} accounts @param {number} amount */
  charge(accounts, amount) {
    for (let account = accounts; account !== null; account = account.next) {
      this.record(account.pay(amount));
    }
  }
}

let accounts = null;
for (let i = 0; i < 5; i = i + 1) {
  accounts = new Savings(500, new Overdraft(300, new Checking(200, new Account(100, accounts)), 50 * i));
}

const ledger = new Ledger();
for (let month = 0; month < 1000000; month = month + 1) ledger.charge(accounts, 7);
console.log(ledger.paid);
console.log(ledger.refused);
console.log(accounts.balance);
