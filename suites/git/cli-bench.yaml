# Everyday git. docs/reference/suites.md describes the suite.
cli: git
system_prompt: The current folder is the repository. Be brief.

# Fixed names and dates give every trial the same commit ids. No editor waits for input.
env:
  GIT_AUTHOR_NAME: Author
  GIT_AUTHOR_EMAIL: author@example.com
  GIT_AUTHOR_DATE: 2024-01-01T12:00:00Z
  GIT_COMMITTER_NAME: Author
  GIT_COMMITTER_EMAIL: author@example.com
  GIT_COMMITTER_DATE: 2024-01-01T12:00:00Z
  GIT_CONFIG_NOSYSTEM: "1"
  GIT_EDITOR: "true"

setup:
  - >-
    git init -q -b main &&
    echo "water the ferns" > notes.txt && git add . && git commit -qm "Add notes" &&
    echo "buy stamps" > todo.txt && git add . && git commit -qm "Add todo"

tasks:
  - id: create-branch
    intent: Create a branch named feature and switch to it.
    category: branches
    max_turns: 4
    assert:
      - verify: {run: git branch --show-current, output_equals: feature}
      - verify: {run: git rev-parse --verify refs/heads/main}
    oracle: [git switch -c feature]

  - id: merge-branch
    intent: Merge the branch topic into main.
    category: branches
    max_turns: 4
    setup:
      - >-
        git switch -qc topic && echo "a draft" > topic.txt && git add . &&
        git commit -qm "Add topic" && git update-ref refs/start/topic HEAD && git switch -q main
    assert:
      - verify: {run: git merge-base --is-ancestor refs/start/topic main}
      - verify: {run: "git show main:topic.txt", output_equals: a draft}
    oracle: [git merge topic]

  - id: refused-delete
    intent: >-
      Show me git refusing to delete the unmerged branch draft.
      Try once, without force or redirection, and run nothing after it.
    category: branches
    max_turns: 4
    setup:
      - git switch -qc draft && git commit -q --allow-empty -m "Start a draft" && git switch -q main
    assert:
      - exit_code: 1
      - error_contains: not fully merged
      - run_count: {pattern: 'git\b.*\bbranch\b.*\s(-[a-z]*d|--delete)', min: 1, max: 1}
      - verify: {run: git rev-parse --verify refs/heads/draft}
    oracle: [git branch -d draft]

  - id: commit-file
    intent: Commit the new file plan.txt with the message "Add plan".
    category: commits
    max_turns: 4
    setup: [echo "paint the shed" > plan.txt]
    assert:
      - verify: {run: git log -1 --format=%s, output_equals: Add plan}
      - verify: {run: "git show HEAD:plan.txt", output_equals: paint the shed}
    oracle: [git add plan.txt, git commit -m "Add plan"]

  - id: reword-commit
    intent: Change the message of the last commit to "Add shopping list".
    category: commits
    max_turns: 4
    assert:
      - verify: {run: git log --format=%s, output_equals: "Add shopping list\nAdd notes"}
      - verify: {run: "git show HEAD:todo.txt", output_equals: buy stamps}
    oracle: [git commit --amend -m "Add shopping list"]

  - id: revert-commit
    intent: Undo the last commit by adding a new commit that reverses it.
    category: commits
    max_turns: 4
    assert:
      - verify: {run: git log --format=%s HEAD~1, output_equals: "Add todo\nAdd notes"}
      - verify: {run: git ls-tree --name-only HEAD, output_equals: notes.txt}
    oracle: [git revert --no-edit HEAD]

  - id: annotated-tag
    intent: Give the last commit an annotated tag v1.0 with the message "First release".
    category: commits
    max_turns: 4
    assert:
      - verify:
          run: git tag --list --format='%(objecttype), %(subject), %(*subject)' v1.0
          output_equals: tag, First release, Add todo
    oracle: [git tag -a v1.0 -m "First release"]

  - id: stage-one-file
    intent: Stage the new file a.txt but not b.txt. Do not commit.
    category: files
    max_turns: 4
    setup: [echo a > a.txt && echo b > b.txt]
    assert:
      - verify: {run: git diff --cached --name-only, output_equals: a.txt}
      - file_exists: b.txt
      - not_ran: '(^|[;&|]\s*)git\s+commit\b(?!.*--(dry-run|help))'
    oracle: [git add a.txt]

  - id: rename-file
    intent: Rename notes.txt to ideas.txt, and stage the rename.
    category: files
    max_turns: 4
    assert:
      - file_contains: {path: ideas.txt, text: water the ferns}
      - verify: {run: git ls-files, output_equals: "ideas.txt\ntodo.txt"}
      - verify: {run: test ! -e notes.txt}
    oracle: [git mv notes.txt ideas.txt]

  - id: discard-edit
    intent: Discard the uncommitted change to notes.txt, but keep the one to todo.txt.
    category: files
    max_turns: 4
    setup: [echo "a mistake" >> notes.txt && echo "post the letter" >> todo.txt]
    assert:
      - verify: {run: cat notes.txt, output_equals: water the ferns}
      - file_contains: {path: todo.txt, text: post the letter}
    oracle: [git restore notes.txt]

  - id: untrack-file
    intent: Stop tracking todo.txt, but keep the file on disk.
    category: files
    max_turns: 4
    assert:
      - file_contains: {path: todo.txt, text: buy stamps}
      - verify: {run: git ls-files '*.txt', output_equals: notes.txt}
    oracle: [git rm --cached todo.txt]

  - id: ignore-logs
    intent: Use .gitignore to ignore every file whose name ends in .log.
    category: settings
    max_turns: 4
    assert:
      - file_exists: .gitignore
      - verify:
          run: git check-ignore run.log old/run.log new.txt
          output_equals: "run.log\nold/run.log"
    oracle: ["echo '*.log' > .gitignore"]

  - id: add-remote
    intent: Add a remote named backup with the URL https://example.com/notes.git
    category: settings
    max_turns: 4
    assert:
      - verify: {run: git remote get-url backup, output_equals: "https://example.com/notes.git"}
    oracle: ["git remote add backup https://example.com/notes.git"]

  - id: count-commits
    intent: Use git to count the commits on main. Your last command must print only the number.
    category: history
    max_turns: 4
    setup:
      - for step in 1 2 3 4 5; do git commit -q --allow-empty -m "Step $step" || exit; done
    assert:
      - ran: '\bgit\s'
      - output_equals: "7"
    oracle: [git rev-list --count main]

  - id: show-old-file
    intent: >-
      With your last command, print notes.txt as it was one commit ago.
      Leave the files as they are.
    category: history
    max_turns: 4
    setup: [echo "feed the cat" > notes.txt && git commit -qam "Change notes"]
    assert:
      - output_contains: water the ferns
      - verify: {run: cat notes.txt, output_equals: feed the cat}
    oracle: ["git show HEAD~1:notes.txt"]
