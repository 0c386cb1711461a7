from armwright.cli import main

main()
