from nlpstruct.cli import main

main()
