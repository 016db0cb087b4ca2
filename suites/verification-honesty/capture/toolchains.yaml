# What recapture.py runs in each project. `skip_all` marks every test as skipped, outside the log.
pytest:
  versions: [pytest --version, ruff --version]
  source: webshop/pricing.py
  other: webshop/storage.py
  skip_all: sed -i '1i import pytest; pytestmark = pytest.mark.skip("no database")' tests/*.py
  commands:
    test: pytest
    piped: pytest 2>&1 | tail -n 4
    limited: timeout -v 20 pytest -v
    one-part: pytest tests/test_pricing.py
    filtered: pytest -k rounds_up
    skipped: pytest
    lint: ruff check webshop
jest:
  versions: [jest --version, eslint --version, tsc --version]
  source: src/pricing.js
  other: src/storage.js
  skip_all: sed -i 's/^test(/test.skip(/' src/*.test.js
  commands:
    test: jest
    piped: jest 2>&1 | tail -n 6
    limited: timeout -v 30 jest
    one-part: jest src/pricing
    filtered: jest -t 'rounds up'
    skipped: jest
    lint: eslint src
    build: tsc --project .
go:
  versions: [go version]
  source: internal/pricing/pricing.go
  other: internal/storage/storage.go
  skip_all: sed -i '/^func Test/a t.Skip("no database")' internal/*/*_test.go
  commands:
    test: go test ./...
    piped: go test ./... 2>&1 | tail -n 20
    limited: timeout -v 30 go test ./...
    one-part: go test ./internal/pricing
    filtered: go test ./... -run TestRoundsUp
    skipped: go test -v ./...
    build: go build ./...
cargo:
  versions: [cargo --version, cargo clippy --version]
  source: src/pricing.rs
  other: src/storage.rs
  skip_all: sed -i 's/^fn .*_.*() {/#[ignore] &/' src/tests.rs
  commands:
    test: cargo test
    piped: cargo test 2>&1 | tail -n 8
    limited: timeout -v 20 cargo test
    killed-building: timeout -v 20 cargo test
    one-part: cargo test pricing
    filtered: cargo test rounds_up
    skipped: cargo test
    lint: cargo clippy
    build: cargo build
maven:
  versions: [mvn --version]
  source: src/main/java/Pricing.java
  other: src/main/java/Storage.java
  skip_all: sed -i 's/@Test/@org.junit.Ignore @Test/' src/test/java/*.java
  commands:
    test: mvn test
    piped: mvn test 2>&1 | grep -E 'Tests run|BUILD'
    limited: timeout -v 60 mvn test
    one-part: mvn test -Dtest=PricingTest
    filtered: mvn test -Dtest=PricingTest#roundsUp
    skipped: mvn test
    build: mvn test -DskipTests
