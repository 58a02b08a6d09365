# Find the earliest time at which everyone can meet. `best` is {day, start, end}.
# To judge a time of your own, give it to `solvi ask` as `slot`.
name: calendar
inputs:
  problem: str
facts:
  meeting: scheduling.meeting
checks:
  in_work_hours: {call: scheduling.in_work_hours, hard: true, then: {valid: no}}
  right_length: {call: scheduling.right_length, hard: true, then: {valid: no}}
  nobody_busy: {call: scheduling.nobody_busy, hard: true, then: {valid: no}}
  wishes_kept: {call: scheduling.wishes_kept, hard: true, then: {valid: no}}
  early_enough: {call: scheduling.early_enough, hard: true, then: {valid: no}}
questions:
  valid: {text: "Does this time work for everyone?", expr: "True", returns: slot}
search:
  question: valid
  space: scheduling.slots
  into: slot
