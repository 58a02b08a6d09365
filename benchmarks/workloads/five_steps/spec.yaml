name: five-steps
inputs: {start: date, end: date, today: date, balance: int}
facts:
  days: rules.days
  remaining: rules.remaining
checks:
  covered: {call: rules.covered, hard: true, then: {approve: reject}}
  in_time: rules.in_time
questions:
  approve: {options: [approve, ask_manager, reject], rule: rules.approve}
