<resources>
    <string name="app_name">"Headroom"</string>
    <string name="main_activity_title">"Headroom"</string>
</resources>