from benchlock.cli import main

main()
