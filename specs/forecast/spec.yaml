name: forecast
description: Ask for one forecast 64 times, and publish it only if the draws tell one story.

inputs:
  situation: str

models:
  forecaster:
    url: ${SOLVI_URL:-}              # such as http://127.0.0.1:8080/v1
    recording: replies.jsonl         # simulated replies to the examples, used while there is no URL
    model: ${SOLVI_MODEL:-local}
    api_key_env: SOLVI_API_KEY
    max_tokens: 200

generators:
  draws:
    model: forecaster
    prompt: |
      {{ situation }}
      Forecast next month's demand and price, each as a change in percent, in whole numbers.
    schema: outlook.Outlook
    k: 64
    temperature: 0.7

ensembles:
  outlook:
    of: draws
    decide: outlook.direction
    components: outlook.changes
    grid: 1
    agreement_target: 0.8

facts:
  forecast: outlook.summary

checks:
  one_direction:
    expr: outlook_ensemble["certified"]
    reason: >-
      only {{ outlook_ensemble.support }} of {{ outlook_ensemble.n_parsed }} usable draws
      say that demand goes {{ outlook_ensemble.decision }}
    hard: true
    then: {publish: no}
  one_story:
    expr: not outlook_ensemble["multimodal"]
    reason: "the draws split into two camps on {{ outlook_ensemble.multimodal | join(', ') }}"
    hard: true
    then: {publish: no}

questions:
  publish:
    text: Publish the forecast without a person?
    expr: "True"
    returns: forecast
