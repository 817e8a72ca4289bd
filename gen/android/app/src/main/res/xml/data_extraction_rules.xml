<?xml version="1.0" encoding="utf-8"?>
<!-- Only results leave the device. Models are too large, budgets and tuning hold only here, and the rest is private. -->
<data-extraction-rules>
    <cloud-backup>
        <include domain="root" path="results.sqlite" />
        <include domain="root" path="results.sqlite-wal" />
    </cloud-backup>
    <device-transfer>
        <include domain="root" path="results.sqlite" />
        <include domain="root" path="results.sqlite-wal" />
    </device-transfer>
</data-extraction-rules>
