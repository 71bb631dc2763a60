from gradview.cli import main

main()
