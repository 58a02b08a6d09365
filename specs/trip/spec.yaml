# Plan a trip by direct flights. `best` is the list of cities in order.
# To judge an order of your own, give it to `solvi ask` as `order`.
name: trip
inputs:
  problem: str
  days: list   # optional, beside an order of your own: each city's [first, last] day
facts:
  trip: trip.trip
  itinerary: trip.itinerary
checks:
  direct_flights: {call: trip.direct_flights, hard: true, then: {valid: no}}
  events_attended: {call: trip.events_attended, hard: true, then: {valid: no}}
  every_city_once: {call: trip.every_city_once, hard: true, then: {valid: no}}
  days_as_stated: {call: trip.days_as_stated, hard: true, then: {valid: no}}
questions:
  valid: {text: "Does this order of cities meet every constraint?", expr: "True", returns: itinerary}
search:
  question: valid
  space: trip.orders
  into: order
  prune: [direct_flights, events_attended]
  budget: 200000
