"""One small feature, as a Spec Kit folder and as a Kiro folder."""

from burden.plan.reading.folder import read_feature

SPEC_KIT = {
    "spec.md": """\
# Feature Specification: Tool loans

## User Scenarios & Testing

### User Story 1 - Borrow a tool (Priority: P1)

A member takes a tool home for a week.

**Acceptance Scenarios**:

1. **Given** a free drill, **When** a member borrows it, **Then** it shows as out.
2. **Given** a drill that is out, **When** a member asks for it,
   **Then** they see its due date.

### User Story 2 - Return a tool (Priority: P2)

**Acceptance Scenarios**:

1. **Given** a drill that is out, **When** it is scanned, **Then** it shows as free.

## Requirements

- **FR-001**: A loan MUST have a due date.
- **FR-002**: A late loan MUST cost [NEEDS CLARIFICATION: how much a day?]

## Success Criteria

- **SC-001**: Borrowing takes under a minute.

## Out of Scope

- Delivery to the door
""",
    "plan.md": "# Implementation Plan\n\n**Storage**: SQLite\n",
    "tasks.md": """\
# Tasks: Tool loans

## Phase 1: Setup

- [x] T001 Add the loans table (FR-001) in `db/loans.sql`

## Phase 2: User Story 1

- [ ] T002 [P] [US1] Write the loan model in src/loans/model.py
- [ ] T003 Serve `POST /api/loans` in `src/loans/api.py` (depends on T002)

## Phase 3: The rest

- [ ] T004 [US2] Handle scans in `src/returns/`

## Dependencies

- T002 depends on T001 (reads the table)
""",
}

KIRO = {
    "requirements.md": """\
# Requirements Document

### Requirement 1

**User Story:** As a member, I want to borrow a tool, so that I need not buy it.

#### Acceptance Criteria

1. WHEN a member borrows a tool THEN the system SHALL show it as out
2. IF a tool is out THEN the system SHALL show its due date

### Requirement 2: Returns

#### Acceptance Criteria

1. WHEN a tool is scanned THEN the system SHALL show it as free
""",
    "design.md": "# Design\n\n### Non-Goals\n\n- Delivery to the door\n",
    "tasks.md": """\
# Implementation Plan

- [ ] 1. Lend tools
  - [x] 1.1 Write the loan model
    - Create `src/loans/model.py`
    - _Requirements: 1.1, 1.2_
  - [ ]* 1.2 Test it
    - _Requirements: 1.2_

- [-] 2. Take returns
  - _Requirements: 2.1_
""",
}


def write_feature(folder, files, name="", old="", new=""):
    """With `old` replaced by `new` in one file, or `new` added to its end."""
    folder.mkdir(parents=True, exist_ok=True)
    for file, text in files.items():
        if file == name:
            assert old in text
            text = text.replace(old, new) if old else text + new
        (folder / file).write_bytes(text.encode())
    return folder


def parsed_in(*arguments):
    return read_feature(write_feature(*arguments)).parsed


def warnings(parsed):
    return [(finding.code, finding.line) for finding in parsed.findings]
