description: greetings
prompts: ["Hello {{name}}", "Hello, {{name}}!"]
providers: [echo]
tests:
  - description: plain
    vars: {name: Ada}
    assert: [{type: contains, value: Ada}]
    metadata: {level: easy}
  - vars: {name: Grace}
    assert: [{type: contains, value: Hello}]
  - vars: {name: Bob}
    assert: [{type: contains, value: the secret answer}, {type: contains, value: Bob}]
  - description: agent crashes
    vars: {name: Eve}
    provider: "exec:false"
  - description: grader crashes
    vars: {name: Cy}
    assert: [{type: llm-rubric, value: is kind, provider: "file://absent_judge.cjs"}]
  - description: grading command crashes
    vars: {name: Di}
    assert: [{type: llm-rubric, value: is kind, provider: "exec:false"}]
  - description: grading command is absent
    vars: {name: Ed}
    assert: [{type: llm-rubric, value: is kind, provider: "exec:./absent"}]
