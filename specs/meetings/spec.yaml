# Meet as many friends as possible. `best` is a list of {person, start, end}; `value` is its length.
# To judge a plan of your own, give it to `solvi ask` as `plan`.
name: meetings
inputs:
  problem: str
facts:
  day: meetings.day
checks:
  each_friend_once: {call: meetings.each_friend_once, hard: true, then: {valid: no}}
  friends_present: {call: meetings.friends_present, hard: true, then: {valid: no}}
  long_enough: {call: meetings.long_enough, hard: true, then: {valid: no}}
  time_to_travel: {call: meetings.time_to_travel, hard: true, then: {valid: no}}
questions:
  valid: {text: "Can this plan be carried out?", expr: "True", returns: plan}
search:
  question: valid
  space: meetings.plans   # a Tree whose bound counts the friends who can still be reached
  into: plan
  objective: {expr: len(candidate)}
  budget: 200000
