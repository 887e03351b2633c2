from wordsight.cli import main

main()
