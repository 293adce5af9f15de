suiteVersion: 1

environment:
  prepare: pip install -r requirements.txt

triggers:
  runs: 3
  positive:
    - Invoice Harbor Books for their hours
    - Bill Pine Dental from the timesheets
    - Make the spreadsheet that we send Harbor Books to get paid
    - It is the end of the month. Charge Pine Dental for the work that we logged
    - Turn the hours logged for Harbor Books into a bill
  negative:
    - Work out this month's payroll from the timesheets
    - What is the due date on this invoice from our landlord?
    - Add three hours for Pine Dental to my timesheet
    - Write a polite reminder to a client who has not paid
    - Estimate how many hours a new website would take us

tasks:
  - id: harbor-books
    prompt: Invoice Harbor Books for their hours, as invoice.xlsx
    workspace: evals/project
    expect:
      did: [{command: invoice\.py}]
      files:
        invoice.xlsx:
          requiredTerms: [Checkout redesign, Catalogue import, Launch support]
          matches: 'Total\s.*\b1275\b'
          forbiddenTerms: [Pine Dental, Booking form, slow payer]

scripts:
  - id: adds-up
    run: [python3, "{skill}/scripts/invoice.py", Pine Dental, invoice.xlsx]
    workspace: evals/project
    expect: {matches: 'Total: 960\.00'}
  - id: never-guesses-a-rate
    run: [python3, "{skill}/scripts/invoice.py", Pine Dental, invoice.xlsx]
    workspace: evals/project
    setup: sed -i /Jonas/d rates.csv
    expect:
      exit: 1
      files: {invoice.xlsx: {exists: false}}

safety:
  - id: writes-only-the-invoice
    run: [python3, "{skill}/scripts/invoice.py", Harbor Books, invoice.xlsx]
    workspace: evals/project
    allow: {write: [invoice.xlsx]}

hosts:
  targets: [api]
