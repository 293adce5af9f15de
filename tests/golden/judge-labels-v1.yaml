# A fixture: nobody labelled these.
labelsVersion: 1
labeller: {kind: person, name: Fixture}
items:
  - material:
      prompt: Sum up the release.
      answer: Version 2 drops Python 3.10.
      files: {NOTES.md: "# Version 2\n"}
      actions: [Wrote NOTES.md]
      leftOut: [logo.png is not text]
    labels:
      - {sentence: Names the version., answer: met}
      - {sentence: Says how to upgrade., answer: not met, note: No steps.}
      - {sentence: The logo is new., answer: cannot tell}
  - material:
      prompt: Sum up the release.
      answer: Things changed.
    labels:
      - {sentence: Names the version., answer: not met}
      - {sentence: Says how to upgrade., answer: not met}
