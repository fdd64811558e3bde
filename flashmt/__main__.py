from flashmt.cli.app import main

main()
