<?xml version="1.0" encoding="utf-8"?>
<resources>
    <!-- It shows behind the system bars, so it is the page's colour in ui/src/styles/tokens.css. -->
    <color name="page">#f0f3ee</color>
    <color name="icon_background">#0d2126</color>
</resources>
