from facthop.cli import main

main()
