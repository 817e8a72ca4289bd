<?xml version="1.0" encoding="utf-8"?>
<resources>
    <style name="Theme.headroom_app" parent="Theme.Material3.DayNight.NoActionBar">
        <item name="android:windowBackground">@color/page</item>
    </style>
</resources>
