from corrupt.cli import main

main()
