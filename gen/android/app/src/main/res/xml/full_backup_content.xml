<?xml version="1.0" encoding="utf-8"?>
<!-- For Android 10 and 11. data_extraction_rules.xml says the same to later versions. -->
<full-backup-content>
    <include domain="root" path="results.sqlite" />
    <include domain="root" path="results.sqlite-wal" />
</full-backup-content>
