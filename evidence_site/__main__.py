from evidence_site.cli import main

main()
