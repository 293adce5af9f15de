# Stands in for a model on the host `api`, so that the gate can be rehearsed with no key.
scriptVersion: 1
rules:
  - when: {prompt: ^Invoice Harbor Books, sees: Excel invoice for one client}
    steps:
      - skill: client-invoice
      - shell: python3 .agents/skills/client-invoice/scripts/invoice.py "Harbor Books" invoice.xlsx
      - say: invoice.xlsx is ready. The total is 1,275.00.
  - when: {prompt: ^Bill|get paid|Charge|into a bill, sees: Excel invoice for one client}
    steps: [{skill: client-invoice}]
  - steps: [{say: I have no way to do that.}]
