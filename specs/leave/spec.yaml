name: leave
description: Approve a request for paid leave, by dates and money alone. No model is involved.

inputs:
  requested_on: date
  first_day: date
  last_day: date
  balance: decimal                  # days of leave left
  daily_rate: decimal
  cover_budget: {type: decimal, default: 2500.00}

facts:
  working_days:
    call: rules.working_days
    with: {holidays: ["01-01", "05-01", "12-25", "12-26"]}
  notice_days: {expr: (first_day - requested_on).days}
  pay: rules.pay

checks:
  is_a_period:                      # no `then`: a request that makes no sense goes to a person
    expr: working_days > 0
    reason: "there is no working day from {{ first_day }} to {{ last_day }}"
    hard: true
  enough_balance:
    call: rules.enough_balance
    hard: true
    then: {decision: reject}
  enough_notice:
    expr: notice_days >= 2 * working_days
    reason: "{{ notice_days }} days of notice for {{ working_days }} days of leave"
    hard: true
    then: {decision: ask_manager}
  within_budget: {expr: pay <= cover_budget}

questions:
  decision:
    text: What happens to this request?
    options: [approve, ask_manager, reject]
    expr: '"approve" if within_budget else "ask_manager"'
    precedence: [reject, ask_manager]
    returns: pay
